programs = {'basics': []}
