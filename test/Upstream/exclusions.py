"""The tests that do not run as they are: patterns of their names, each with its reason."""

SKIPPED = {
    r"numpy.*::test_identity$|::test_identity_extensive": (
        "it compiles 2044 programs, for every length below 512; test_fft_lengths.py has a sample"
    ),
    r"TestSingleIFFT::test_djbfft": (
        "it wants pocketfft's own rounding: it allows 1e-4 from NumPy's complex64 result, which is "
        "itself further than that from the exact one"
    ),
    r"scipy_helper.py::Test(_init_nd|FFTShift|R?FFTFreq)": "it calls nothing that a backend serves",
}

# These must fail with a TypeError.
REFUSED = {r"numpy.*\[longdouble\]": "a GPU has no long double"}

# These must raise the same exceptions, but any message will do.
REWORDED = {
    r"numpy.*::test_fft_bad_out": "it expects the words of NumPy's ufuncs",
    r"scipy_pocketfft.*::test_(complex_input|invalid_(norm|sizes)|no_axes|shape_argument_more)": (
        "it expects the words of SciPy's own backend"
    ),
}

# These may fall back on SciPy's own backend. In all others, that is an error.
DECLINED = {
    r"longdouble|LongDouble": "a GPU has no long double",
    r"test_threaded_same.*-i?d[cs]t": "TC has no cosine or sine transform",
    r"scipy_fftlog": "TC has no Hankel transform, but serves the FFTs within SciPy's",
}
