"""Tables of any format. A `Grid` gives the cells, and all that follows from them is shared."""
