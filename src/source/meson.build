source = util
