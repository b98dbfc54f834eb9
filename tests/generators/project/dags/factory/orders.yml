factory_orders:
  schedule: "0 3 * * *"
  catchup: false
  default_args:
    start_date: 2026-01-01
    retries: 2
  task_groups:
    - group_name: load
      dependencies: [extract]
  tasks:
    - task_id: extract
      operator: airflow.providers.standard.operators.bash.BashOperator
      bash_command: echo {{ ds }}
    - task_id: each
      operator: airflow.providers.standard.operators.bash.BashOperator
      task_group_name: load
      partial:
        retries: 0
      expand:
        bash_command: [echo north, echo south]
    - task_id: shout
      decorator: airflow.sdk.task
      python_callable: string.capwords
      s: all done
      dependencies: [load]
