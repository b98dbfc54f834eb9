"""The processes in which user code runs, with their log, their time and their children.

    worker       lives long, talks to AWS, and runs no user code
      parent     one for each DAG file: imports it once, and from then on only forks
        try      carries out one order, and ends with all that it started

A try asks its worker for whatever it needs of the stack, so the worker's connections stay warm,
and nothing that a task does to boto3 can touch them.
"""
