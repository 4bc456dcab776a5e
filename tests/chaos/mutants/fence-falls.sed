s/^    return last_fence$/    return last_fence - last_fence % 7 * 10000/
