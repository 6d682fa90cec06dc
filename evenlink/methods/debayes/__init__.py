"""Conditional network embedding: DeBayes under the biased prior, CNE under the oblivious one."""
