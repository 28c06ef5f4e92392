"""What every part shares: boxes, results, settings, the model folder and errors."""
