programs = {'records': [assembly]}
