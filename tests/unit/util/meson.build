programs = {}
