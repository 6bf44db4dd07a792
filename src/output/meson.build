output = util
