"""Pictures in and out: files, crops, optical flow and the annotated copy."""
