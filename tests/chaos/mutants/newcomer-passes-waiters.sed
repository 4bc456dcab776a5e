s/fits and not queue.first_of(key)/fits/
