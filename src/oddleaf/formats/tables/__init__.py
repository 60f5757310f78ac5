"""Tables: any file becomes one frame of text, a `Table`. Start at `reading.py`."""
