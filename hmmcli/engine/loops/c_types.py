"""Short names for the C types of the loops."""

import cython

Int = cython.typedef(cython.int)
Index = cython.typedef(cython.Py_ssize_t)
Real = cython.typedef(cython.double)
Flag = cython.typedef(cython.bint)

# Arrays. The loops only read those that are given.
Ints = cython.typedef(cython.int[::1])
Indices = cython.typedef(cython.Py_ssize_t[::1])
Reals = cython.typedef(cython.double[::1])
GivenInts = cython.typedef(cython.const[cython.int][::1])
GivenIndices = cython.typedef(cython.const[cython.Py_ssize_t][::1])
GivenReals = cython.typedef(cython.const[cython.double][::1])

# A number for each state of one strip, held in registers. It is declared as `cython.double[32]`,
# which is room for the widest strip.
Lanes = cython.typedef(cython.p_double)
