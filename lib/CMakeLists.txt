# One folder for each library.
