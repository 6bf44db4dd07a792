topology = util
