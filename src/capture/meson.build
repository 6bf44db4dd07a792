capture = util
