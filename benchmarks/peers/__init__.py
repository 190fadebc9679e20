"""The same jobs as a competent user of other libraries would write them, in float32.

A library is imported where it is used, so that no peer waits for another's.
"""
