//! Outcomes to verdicts, lanes, scores and bounds. No I/O.
