"""The Gradio demo."""

import os

# Gradio reports to its makers unless this is set, partly as it is imported.
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
