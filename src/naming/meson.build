naming = util
