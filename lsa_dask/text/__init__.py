"""From text to terms: tokens, normal forms, word lists and sentences. Knows nothing of files or Dask."""

from lsa_dask.text.counting import Counts, count
from lsa_dask.text.lexicon import FILTERS, Lexicon
from lsa_dask.text.splitting import sentences

__all__ = ["FILTERS", "Counts", "Lexicon", "count", "sentences"]
