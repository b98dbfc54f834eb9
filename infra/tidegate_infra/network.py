"""The network for containers whose profile names no subnets. It costs nothing while idle."""

from aws_cdk import Fn
from aws_cdk import aws_ec2 as ec2
from constructs import Construct

_ZONES = 2


class Network(Construct):
    """Public subnets, since a NAT gateway would cost more than all the rest. Nothing can get in."""

    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        vpc = ec2.CfnVPC(self, "Vpc", cidr_block="10.0.0.0/16", enable_dns_support=True)
        gateway = ec2.CfnInternetGateway(self, "Gateway")
        attachment = ec2.CfnVPCGatewayAttachment(
            self, "Attachment", vpc_id=vpc.ref, internet_gateway_id=gateway.ref
        )
        routes = ec2.CfnRouteTable(self, "Routes", vpc_id=vpc.ref)
        outwards = ec2.CfnRoute(
            self,
            "Outwards",
            route_table_id=routes.ref,
            destination_cidr_block="0.0.0.0/0",
            gateway_id=gateway.ref,
        )
        outwards.node.add_dependency(attachment)
        self.subnets: list[str] = []
        for zone in range(_ZONES):
            subnet = ec2.CfnSubnet(
                self,
                f"Subnet{zone}",
                vpc_id=vpc.ref,
                cidr_block=f"10.0.{zone * 64}.0/18",
                availability_zone=Fn.select(zone, Fn.get_azs()),
            )
            ec2.CfnSubnetRouteTableAssociation(
                self, f"Routed{zone}", route_table_id=routes.ref, subnet_id=subnet.ref
            )
            self.subnets.append(subnet.ref)
        # A group with no rules lets nothing in and everything out.
        self.security_group = ec2.CfnSecurityGroup(
            self, "Group", vpc_id=vpc.ref, group_description="Tidegate containers"
        ).attr_group_id
