"""Assets, as DAG files name and watch them."""
