echo {{ next_ds }}
