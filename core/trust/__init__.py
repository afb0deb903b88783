"""How far to trust a classifier: confidence, scope and quality."""
