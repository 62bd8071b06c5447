WORKLOADS=[]
def compare_steps(x): pass
