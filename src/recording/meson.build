recording = util
