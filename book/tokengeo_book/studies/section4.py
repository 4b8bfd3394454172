"""Section 4 of the probing paper on one model: by counting, as the paper does, and by our greedy shortcut.

The design was fixed before the run. The tokens are a random sample from outside the clump, with the 100 of lowest
dimension in the whole embedding. Each space's dimensions are slopes among those tokens. Beside them stand the embedding
itself, scrambled coordinates, and copies of one token that differ by counting noise alone.

- Figure 2: under each option, a low token comes out under a random one, with the whole 95% interval of that chance.
- Figures 3 and 4: the medians are within a factor of 2 of the embedding's. If scrambled coordinates pass that, it is
  dropped for whether the dimensions rise and fall with the embedding's, token by token.
- Figure 5: as Figure 2, for the tokens of dimension under 1, if there are 20.
- Glitch tokens: do those that the copy check confirms lie nearer to another token, or farther from the median one?
"""
