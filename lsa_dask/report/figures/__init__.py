"""Vega specifications. Users' text is only ever data in them: never a field name or part of an expression."""
