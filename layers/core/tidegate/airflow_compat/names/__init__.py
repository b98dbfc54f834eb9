"""Which of our objects each of Airflow's modules offers. `table` joins these lists.

Each file has `MODULES`, from an Airflow module to its entries:

    "tidegate.timetables"          all that our module exports
    "tidegate:DAG dag"             those names
    "tidegate:Dataset=Asset"       our `Asset`, as `Dataset`
    "json:json="                   that module itself, as `json`
    "airflow.providers.x.y:A=B"    a provider's `B`, as `A`, once somebody asks for it
"""
