# mypy: ignore-errors
"""A Spark job: count the words of the first argument into the folder that the second names."""

import operator
import sys

from pyspark import SparkContext

with SparkContext() as context:
    words = context.textFile(sys.argv[1], 1).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(operator.add, 1)
    counts.map(lambda pair: f"{pair[0]} {pair[1]}").saveAsTextFile(sys.argv[2])
