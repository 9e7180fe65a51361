import unittest

from plugin import python_parses
from redfirst_oracle import sample

FILES = sample(after={"good/a.py": "x = 1\n", "bad/b.py": "x = 1\ny = (\n", "docs/c.md": "("})


class PythonParses(unittest.TestCase):
    def test_a_broken_file_is_named_with_its_line(self) -> None:
        self.assertTrue(python_parses(FILES, folder="good").passed)
        finding = python_parses(FILES)
        self.assertEqual((finding.passed, finding.path, finding.line), (False, "bad/b.py", 2))

    def test_no_python_file_is_no_pass(self) -> None:
        self.assertFalse(python_parses(FILES, folder="docs").passed)
