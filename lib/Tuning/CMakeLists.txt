tc_add_library(TCTuning Tuner.cpp LINK TCRunner)
