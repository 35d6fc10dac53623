"""A Spark job that adds numbers once the file named by its argument exists."""

import sys
import time
from pathlib import Path

from pyspark import SparkContext

with SparkContext() as context:
    while not Path(sys.argv[1]).exists():
        time.sleep(0.2)
    assert context.parallelize(range(100), 2).sum() == 4950
