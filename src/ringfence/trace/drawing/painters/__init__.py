"""For each algorithm, the picture and the sentence of every step."""
