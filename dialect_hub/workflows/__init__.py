"""One module for each function that users call. ``dialect_hub`` exports them."""
