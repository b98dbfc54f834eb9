echo {{ params.table }}
