"""Label files in, a data set out.

`formats` tells which module reads a file. Each format is one module of that package,
with `recognises(path)` and `read(path, labels)`. All of them fill one `Labels`, which finds each
`Video` and checks every row against it. `writer` and `summary` take it from there.
"""
