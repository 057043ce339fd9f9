"""The functions that users call. ``dialect_hub`` exports them."""
