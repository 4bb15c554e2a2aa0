"""The hand-derived side. Start with `chain.py`."""
