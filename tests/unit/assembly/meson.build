programs = {'records' : [assembly]}
