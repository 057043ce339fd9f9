"""What is stored and shared: output folders, model files and cards."""
