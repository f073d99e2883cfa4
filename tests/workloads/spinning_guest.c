/* A real-mode guest that counts down at 0x1000 for a while and halts. Run it only in a test's guest. */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { START = 0x1000, PAGE = 4096 };

static int call(int descriptor, unsigned long request, void *argument)
{
	int result = ioctl(descriptor, request, argument);

	if (result < 0)
		err(1, "request %lx", request);
	return result;
}

int main(void)
{
	/* mov ecx, 0x6000000; 1: dec ecx; jnz 1b; hlt */
	static const unsigned char code[] = { 0x66, 0xb9, 0, 0, 0, 6, 0x66, 0x49, 0x75, 0xfc, 0xf4 };
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int machine = call(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, NULL);
	int cpu = call(machine, KVM_CREATE_VCPU, NULL);
	struct kvm_sregs segments;

	memcpy(memory, code, sizeof(code));
	call(machine, KVM_SET_USER_MEMORY_REGION,
	     &(struct kvm_userspace_memory_region){ 0, 0, START, PAGE, (unsigned long)memory });
	call(cpu, KVM_GET_SREGS, &segments);
	segments.cs.base = segments.cs.selector = 0;
	call(cpu, KVM_SET_SREGS, &segments);
	call(cpu, KVM_SET_REGS, &(struct kvm_regs){ .rip = START, .rflags = 2 });
	return call(cpu, KVM_RUN, NULL);
}
