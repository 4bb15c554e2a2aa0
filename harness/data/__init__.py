"""Users' tables: file -> rows of cells -> named columns -> numbers and categories -> dataset."""
