"""The parts of `generate_catalog.py`: one reader for each form in which schemas are published."""
