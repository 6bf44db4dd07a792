binary = util
