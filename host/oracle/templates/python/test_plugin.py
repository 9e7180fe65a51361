import unittest

from plugin import max_words
from redfirst_oracle import sample


class MaxWords(unittest.TestCase):
    def test_the_limit_itself_passes_and_one_more_fails(self) -> None:
        evidence = sample(replies=["one two three"])
        self.assertTrue(max_words(evidence, limit=3).passed)
        self.assertFalse(max_words(evidence, limit=2).passed)
