"""A Spark job that runs until it is killed."""

import importlib
import time

importlib.import_module("pyspark").SparkContext()
time.sleep(900)
