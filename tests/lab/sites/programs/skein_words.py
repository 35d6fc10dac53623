# mypy: ignore-errors
"""A skein client: its master counts the words of the first argument into the second."""

import sys
import time

import skein

source, target, queue, tags, jars = sys.argv[1:]
script = f"""
tr ' ' '\\n' < words | sort | uniq -c | awk '{{print $2, $1}}' |
  "$JAVA_HOME/bin/java" -cp "$HADOOP_CONF_DIR:{jars}/*" \\
    org.apache.hadoop.fs.FsShell -appendToFile - {target}/part
"""
words = skein.File(source, type="file")
master = skein.Master(script=script, files={"words": words})
spec = skein.ApplicationSpec(master=master, queue=queue, tags=set(filter(None, tags.split(","))))
with skein.Client() as client:
    app = client.submit(spec)
    while (report := client.application_report(app)).final_status == "UNDEFINED":
        time.sleep(0.2)
    if report.final_status != "SUCCEEDED":
        sys.exit(report.diagnostics)
