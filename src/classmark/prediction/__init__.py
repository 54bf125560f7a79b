"""From a fitted ranker to the labels that a request asks for."""
