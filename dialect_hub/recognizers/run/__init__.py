"""The resumable run of a recognizer over a corpus."""

from dialect_hub.recognizers.run.corpus import transcribe_rows

__all__ = ["transcribe_rows"]
