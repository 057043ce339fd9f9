"""``python -m dialect_hub``, which is also how ``torchrun`` and ``accelerate launch`` start it."""

from dialect_hub.cli import main

if __name__ == "__main__":
    main()
